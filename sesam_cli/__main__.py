from sesam_cli.cli import main

main()
