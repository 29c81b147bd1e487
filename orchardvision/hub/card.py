"""The model card that `save_pretrained` writes."""

import json
from collections.abc import Mapping

from orchardvision.hub.folder import ModelConfig


def model_card(config: ModelConfig, pipeline_tag: str, scores: Mapping[str, float]) -> str:
    """Markdown with the Hub's front matter."""
    inputs = '"left.png", "right.png"' if config.model == "StereoRDNet" else '"tree.jpg"'
    sections = [
        f"---\nlibrary_name: orchardvision\npipeline_tag: {pipeline_tag}\n"
        "tags:\n- agriculture\n- robotics\n---",
        f"# {config.model}",
        f"```python\nfrom orchardvision import {config.model}\n\n"
        f'model = {config.model}.from_pretrained("this folder, or its Hub id")\n'
        f"model.predict({inputs}).plot()\n```",
    ]
    if scores:
        sections += ["## Validation scores", _verbatim(dict(scores))]
    if config.credits:
        sections += ["## Credit for earlier training data", _verbatim(config.credits)]
    sections += ["## Configuration", _verbatim(config.arguments)]
    return "\n\n".join(sections) + "\n"


def _verbatim(content: object) -> str:
    """Users' text, such as class names, as JSON in a code block, where it cannot be markup."""
    return f"```json\n{json.dumps(content, indent=2, ensure_ascii=False)}\n```"
