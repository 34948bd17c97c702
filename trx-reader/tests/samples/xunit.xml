<?xml version="1.0" encoding="utf-8"?>
<assemblies>
  <assembly name="C:\out\Shop.dll" target-framework=".NETCoreApp,Version=v9.0" total="99">
    <errors/>
    <collection>
      <test name="Shop.Café.Adds(n: 2)" type="Shop.Café" method="Adds" time="0.25" result="Fail" source-file="Cart.cs" source-line="5">
        <failure><message>wrong</message><stack-trace>   at Shop.Café.Adds() in /src/Cart.cs:line 9</stack-trace></failure>
        <traits><trait name="Category" value="fast"/></traits>
      </test>
      <test name="Shop.Cart.Clears" type="Shop.Cart" method="Clears" result="Pass"/>
      <test name="Shop.Cart.Waits" type="Shop.Cart" method="Waits" result="NotRun"><reason>later</reason></test>
      <test name="Shop.Cart.Odd" type="" method="" result="Maybe"/>
    </collection>
  </assembly>
</assemblies>
