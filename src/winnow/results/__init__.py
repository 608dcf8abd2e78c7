"""From a study's stored generations to tables, figures and the papers' claims."""
