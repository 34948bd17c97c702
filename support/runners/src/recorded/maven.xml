<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="CalcTest" time="0.113" tests="3" errors="0" skipped="1" failures="1">
  <properties>
  </properties>
  <testcase name="adds" classname="CalcTest" time="0.017">
    <failure message="expected:&lt;5&gt; but was:&lt;-1&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<5> but was:<-1>
	at CalcTest.adds(CalcTest.java:3)
]]></failure>
  </testcase>
  <testcase name="later" classname="CalcTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="doubles" classname="CalcTest" time="0"/>
</testsuite>
