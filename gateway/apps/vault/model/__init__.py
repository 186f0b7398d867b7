"""The language model: any endpoint that speaks OpenAI's chat API."""
