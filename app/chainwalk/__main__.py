from chainwalk.cli import main

main()
