using Xunit;

namespace Calc.Tests;

public class Sums
{
    [Theory]
    [InlineData(1, 2, 3)]
    [InlineData(-4, 4, 0)]
    public void Adds(int a, int b, int sum)
    {
        int result = Numbers.Add(a, b);
        Assert.Equal(sum, result);
    }
}

public class Limits
{
    [Fact]
    [Trait("Category", "Edges")]
    public void RaisesLowValues() => Assert.Equal(1, Numbers.Clamp(-5, 1, 9));

    [Fact]
    [Trait("Category", "Edges")]
    public void LowersHighValues() => Assert.Equal(9, Numbers.Clamp(50, 1, 9));

    [Fact]
    public void KeepsTheRest() => Assert.Equal(4, Numbers.Clamp(4, 1, 9));
}
