"""The methods that ship with adaptbench. They use only its public API, as any plugin would."""
