<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd">
<report name="shop">
  <group name="api">
    <package name="com/shop">
      <class name="com/shop/Café$Line">
        <method name="total" desc="()I" line="3"><counter type="INSTRUCTION" missed="1" covered="7"/></method>
        <method name="clear" desc="()V" line="6"><counter type="INSTRUCTION" missed="2" covered="0"/></method>
        <counter type="LINE" missed="99" covered="99"/>
      </class>
      <sourcefile name="Café.java">
        <line nr="3" mi="1" ci="7" mb="1" cb="3"/>
        <line nr="6" mi="2" ci="0" mb="0" cb="0"/>
      </sourcefile>
    </package>
  </group>
</report>
