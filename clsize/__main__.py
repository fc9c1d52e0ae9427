from clsize.cli.main import main

raise SystemExit(main())
