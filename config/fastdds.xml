<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS 3.2 can crash a process that looks up a newcomer's message types. ROS matches topics without them. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="uav_rl_control" is_default_profile="true"><rtps>
    <propertiesPolicy><properties>
      <property><name>fastdds.type_propagation</name><value>disabled</value></property>
    </properties></propertiesPolicy>
  </rtps></participant>
</profiles>
