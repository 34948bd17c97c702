<?xml version="1.0" encoding="utf-8"?>
<CoverageSession>
  <Modules>
    <Module skippedDueTo="Filter"><Files><File uid="1" fullPath="C:\src\Other.cs"/></Files></Module>
    <Module>
      <Files><File uid="1" fullPath="C:\src\Café.cs"/></Files>
      <Classes><Class><Methods>
        <Method>
          <Name>System.Int32 Shop.Cart::Total()</Name>
          <FileRef uid="1"/>
          <SequencePoints>
            <SequencePoint vc="2" sl="3" el="4"/>
            <SequencePoint vc="0" sl="4" el="5" fileid="1"/>
            <SequencePoint vc="1" sl="16707566" el="16707566"/>
          </SequencePoints>
          <BranchPoints>
            <BranchPoint vc="2" sl="3" offset="7" path="1"/>
            <BranchPoint vc="0" sl="3" offset="7" path="0"/>
          </BranchPoints>
          <MethodPoint vc="2" sl="3" el="9"/>
        </Method>
        <Method skippedDueTo="Attribute"><FileRef uid="1"/><SequencePoints><SequencePoint vc="0" sl="8"/></SequencePoints></Method>
        <Method><SequencePoints><SequencePoint vc="0" sl="9"/></SequencePoints></Method>
      </Methods></Class></Classes>
    </Module>
  </Modules>
</CoverageSession>
