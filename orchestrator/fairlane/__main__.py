from fairlane.cli import main

main()
