<?xml version="1.0" encoding="UTF-8"?>
<authorizers>
  <userGroupProvider>
    <identifier>users</identifier>
    <class>org.apache.nifi.authorization.FileUserGroupProvider</class>
    <property name="Users File">data/users.xml</property>
    <property name="Initial User Identity 1">CN=owner</property>
  </userGroupProvider>
  <accessPolicyProvider>
    <identifier>policies</identifier>
    <class>org.apache.nifi.authorization.FileAccessPolicyProvider</class>
    <property name="User Group Provider">users</property>
    <property name="Authorizations File">data/policies.xml</property>
    <property name="Initial Admin Identity">CN=owner</property>
  </accessPolicyProvider>
  <authorizer>
    <identifier>owner-only</identifier>
    <class>org.apache.nifi.authorization.StandardManagedAuthorizer</class>
    <property name="Access Policy Provider">policies</property>
  </authorizer>
</authorizers>
