"""The folders of results that the prediction commands write, one module each."""
