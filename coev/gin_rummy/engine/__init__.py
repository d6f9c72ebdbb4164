"""The one copy of the rules, compiled, and what each seat may know."""
