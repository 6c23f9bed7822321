"""This package reads what NiFi holds, decides what to change, and changes it."""
