from onepath.cli import main

main()
