<?xml version="1.0" encoding="UTF-8"?>
<coverage clover="3.2.0">
  <project>
    <metrics statements="99">
      <file name="café.js" path="/src/café.js">
        <line num="1" type="method" signature="total()" count="2"/>
        <line num="2" type="cond" count="2" truecount="3" falsecount="1"/>
        <line num="3" type="stmt" count="4"/>
        <line num="3" type="cond" truecount="4" falsecount="0"/>
        <line num="4" type="stmt" count="0"/>
      </file>
    </metrics>
  </project>
  <testproject><file name="test.js"><line num="1" type="stmt" count="1"/></file></testproject>
</coverage>
