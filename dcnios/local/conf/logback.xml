<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property name="LINE" value="%date %level [%thread] %logger{40} %message%n"/>

  <appender name="file" class="ch.qos.logback.core.rolling.RollingFileAppender">
    <file>logs/nifi-app.log</file>
    <rollingPolicy class="ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy">
      <fileNamePattern>logs/nifi-app.%d.%i.log</fileNamePattern>
      <maxFileSize>10MB</maxFileSize>
      <maxHistory>14</maxHistory>
      <totalSizeCap>100MB</totalSizeCap>
      <cleanHistoryOnStart>true</cleanHistoryOnStart>
    </rollingPolicy>
    <encoder>
      <pattern>${LINE}</pattern>
      <charset>UTF-8</charset>
    </encoder>
  </appender>

  <!-- `local up` reads the console to learn how the start went. -->
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>${LINE}</pattern>
      <charset>UTF-8</charset>
    </encoder>
  </appender>
  <logger name="org.apache.nifi.runtime.Application"><appender-ref ref="console"/></logger>
  <logger name="org.apache.nifi.NiFi"><appender-ref ref="console"/></logger>
  <logger name="org.apache.nifi.web.server.JettyServer"><appender-ref ref="console"/></logger>

  <logger name="org.apache.nifi" level="INFO"/>
  <!-- These write lines for every request, message or checkpoint. -->
  <logger name="org.apache.nifi.web.server.RequestLog" level="WARN"/>
  <logger name="org.apache.nifi.web.security" level="WARN"/>
  <logger name="org.apache.nifi.web.filter" level="WARN"/>
  <logger name="org.apache.nifi.processors" level="WARN"/>
  <logger name="org.apache.nifi.processors.standard.LogAttribute" level="INFO"/>
  <logger name="org.apache.nifi.processors.standard.LogMessage" level="INFO"/>
  <logger name="org.apache.nifi.controller.repository" level="WARN"/>
  <logger name="org.apache.nifi.wali" level="WARN"/>

  <root level="WARN"><appender-ref ref="file"/></root>
</configuration>
