import make


def pytest_terminal_summary(terminalreporter):
    for name, reason in make.IMPOSSIBLE.items():
        terminalreporter.line(f"not compared: {name}: {reason}")
