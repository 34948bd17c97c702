namespace Calc;

/// <summary>A tiny library to try testrig on. Break it, and run <c>testrig loop</c> after each edit.</summary>
public static class Numbers
{
    public static int Add(int a, int b) => a + b;

    public static int Clamp(int value, int low, int high)
    {
        if (value < low)
        {
            return low;
        }
        return value > high ? high : value;
    }

    public static bool IsEven(int value) => value % 2 == 0;
}
