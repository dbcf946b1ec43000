from bipcat_desktop.cli import main

main()
