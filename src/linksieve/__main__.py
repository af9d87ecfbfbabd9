from linksieve.cli import main

main()
