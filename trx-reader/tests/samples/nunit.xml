<?xml version="1.0" encoding="utf-8"?>
<test-run result="Failed" total="99">
  <test-suite type="Assembly" fullname="bin/net8.0/Shop.dll" result="Failed" site="Child">
    <failure><message>One or more child tests had errors</message></failure>
    <test-suite type="TestFixture" fullname="Shop.Café(1)" result="Failed" site="Child">
      <test-case name="Adds(2)" fullname="Shop.Café(1).Adds(2)" classname="Shop.Café" methodname="Adds" result="Failed" duration="0.25">
        <properties><property name="Category" value="fast"/></properties>
        <failure>
          <message><![CDATA[  Expected: 5
  But was:  4]]></message>
          <stack-trace><![CDATA[   at Shop.Café.Adds() in /src/Cart.cs:line 9]]></stack-trace>
        </failure>
        <output>adding</output>
        <attachments><attachment><filePath>shot.png</filePath></attachment></attachments>
      </test-case>
      <test-case fullname="Shop.Cart.Warns" result="Warning"/>
      <test-case fullname="Shop.Cart.Waits" result="Inconclusive"><reason><message>later</message></reason></test-case>
      <test-case fullname="Shop.Cart.Hides" result="Skipped" label="Invalid"/>
    </test-suite>
  </test-suite>
</test-run>
