using Microsoft.Testing.Platform.Builder;
using Microsoft.Testing.Platform.CommandLine;
using Microsoft.Testing.Platform.Configurations;
using Microsoft.Testing.Platform.Extensions;
using Microsoft.Testing.Platform.Extensions.CommandLine;
using Microsoft.Testing.Platform.Extensions.TestHostControllers;
using Microsoft.Testing.Platform.Services;

public class Collector(IServiceProvider services) : ICommandLineOptionsProvider, ITestHostProcessLifetimeHandler
{
    const string Report = """
        <?xml version="1.0" encoding="utf-8" standalone="yes"?>
        <coverage line-rate="0.66" branch-rate="0.5" version="1.9">
          <packages><package name="Calc"><classes><class name="Calc.Sums" filename="/repo/Calc/Sums.cs"><lines>
            <line number="6" hits="1" branch="False" />
            <line number="7" hits="1" branch="True" condition-coverage="50% (1/2)" />
            <line number="8" hits="0" branch="False" />
          </lines></class></classes></package></packages>
        </coverage>
        """;

    public static void AddExtensions(ITestApplicationBuilder builder, string[] _)
    {
        builder.CommandLine.AddProvider(() => new Collector(null));
        builder.TestHostControllers.AddProcessLifetimeHandler(services => new Collector(services));
    }

    public string Uid => services is null ? "CollectorOptions" : "Collector";
    public string Version => "1.0.0";
    public string DisplayName => Uid;
    public string Description => Uid;

    public Task<bool> IsEnabledAsync() => Task.FromResult(services?.GetCommandLineOptions().IsOptionSet("coverage") ?? true);

    public IReadOnlyCollection<CommandLineOption> GetCommandLineOptions() =>
    [
        new("coverage", "Collects coverage.", ArgumentArity.Zero, false),
        new("coverage-output-format", "The report's format.", ArgumentArity.ExactlyOne, false),
    ];

    public Task<ValidationResult> ValidateOptionArgumentsAsync(CommandLineOption option, string[] arguments) => ValidationResult.ValidTask;
    public Task<ValidationResult> ValidateCommandLineOptionsAsync(ICommandLineOptions options) => ValidationResult.ValidTask;
    public Task BeforeTestHostProcessStartAsync(CancellationToken token) => Task.CompletedTask;
    public Task OnTestHostProcessStartedAsync(ITestHostProcessInformation host, CancellationToken token) => Task.CompletedTask;

    public Task OnTestHostProcessExitedAsync(ITestHostProcessInformation host, CancellationToken token)
    {
        services.GetCommandLineOptions().TryGetOptionArgumentList("coverage-output-format", out var format);
        var name = Guid.NewGuid() + (format is ["cobertura"] ? ".cobertura.xml" : ".coverage");
        return File.WriteAllTextAsync(Path.Combine(services.GetConfiguration().GetTestResultDirectory(), name), Report);
    }
}
