<?xml version="1.0" encoding="UTF-8"?>
<stateManagement>
  <local-provider>
    <id>local</id>
    <class>org.apache.nifi.controller.state.providers.local.WriteAheadLocalStateProvider</class>
    <property name="Directory">data/state</property>
  </local-provider>
</stateManagement>
