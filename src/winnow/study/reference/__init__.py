"""Reference studies: pack a study's runs, and rebuild its tables and adapters from the packs."""
