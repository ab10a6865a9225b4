"""How well a locator does, and how good a survey is: reports, comparisons, audits and plots."""
