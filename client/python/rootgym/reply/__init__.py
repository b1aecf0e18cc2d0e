"""The parts of the reply parser. Each has its twin in src/inference/reply."""
