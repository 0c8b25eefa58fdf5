from tidebell.cli import main

main()
