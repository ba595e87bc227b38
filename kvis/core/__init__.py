"""What every layer shares: settings, errors, devices, colours and bundled files."""
