from gusset.cli import main

main()
