"""Measures of a population of agents. A channel has a row a sample and a column an agent."""
