<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="CalcTest" tests="3" skipped="1" failures="1" errors="0" timestamp="2026-12-29T07:18:07.270Z"  time="0.09">
  <properties/>
  <testcase name="adds" classname="CalcTest" time="0.056">
    <failure message="java.lang.AssertionError: expected:&lt;5&gt; but was:&lt;-1&gt;" type="java.lang.AssertionError">java.lang.AssertionError: expected:&lt;5&gt; but was:&lt;-1&gt;
	at org.junit.Assert.fail(Assert.java:89)
	at org.junit.Assert.failNotEquals(Assert.java:835)
	at org.junit.Assert.assertEquals(Assert.java:647)
	at org.junit.Assert.assertEquals(Assert.java:633)
	at CalcTest.adds(CalcTest.java:3)
	at org.junit.runner.JUnitCore.run(JUnitCore.java:137)
	at org.junit.runner.JUnitCore.run(JUnitCore.java:115)
</failure>
  </testcase>
  <testcase name="later" classname="CalcTest" time="0.0">
    <skipped/>
  </testcase>
  <testcase name="doubles" classname="CalcTest" time="0.01"/>
  <system-out><![CDATA[]]></system-out>
  <system-err><![CDATA[]]></system-err>
</testsuite>
