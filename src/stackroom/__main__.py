from stackroom.cli import main

main()
