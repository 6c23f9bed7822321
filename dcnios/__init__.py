"""Turn a YAML file into a running Apache NiFi flow.

Start with `init`, which makes a project. For a command's options, run `dcnios-cli COMMAND --help`.
"""
