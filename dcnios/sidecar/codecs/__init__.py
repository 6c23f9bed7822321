"""This package reads and writes records. Each format has a module or a package."""
