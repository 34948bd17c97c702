<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bun test" tests="3" assertions="0" failures="1" skipped="1" time="0.32760358">
  <testsuite name="test/calc.test.js" file="test/calc.test.js" tests="3" assertions="0" failures="1" skipped="1" time="0.04782074"  timestamp="2026-12-29T07:17:05.714Z">
    <testsuite name="sums" file="test/calc.test.js" line="1" tests="3" assertions="0" failures="1" skipped="1" time="0.036"  timestamp="2026-12-29T07:17:05.714Z">
      <testcase name="adds" classname="sums" time="0.036715" file="test/calc.test.js" line="2" assertions="0">
        <failure type="AssertionError" message="Expected values to be strictly equal:&#10;&#10;-1 !== 5&#10;">AssertionError: Expected values to be strictly equal:&#10;&#10;-1 !== 5&#10;&#10;      at test/calc.test.js:2:38&#10;</failure>
      </testcase>
      <testcase name="doubles" classname="sums" time="0.000015" file="test/calc.test.js" line="3" assertions="0" />
      <testcase name="later" classname="sums" time="0" file="test/calc.test.js" line="4" assertions="0">
        <skipped />
      </testcase>
    </testsuite>
  </testsuite>
</testsuites>
