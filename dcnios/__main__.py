from dcnios.cli.main import main

main()
