from bipcat_server.cli import main

main()
