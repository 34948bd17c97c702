module Calc.Parity

open NUnit.Framework

[<Test>]
let ``zero is even`` () = Assert.That(Numbers.IsEven 0, Is.True)

module Negatives =
    [<TestCase(-1)>]
    [<TestCase(-7)>]
    let ``odd ones are not even`` (value: int) = Assert.That(Numbers.IsEven value, Is.False)
