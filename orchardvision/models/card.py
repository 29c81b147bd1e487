"""The model card that `save_pretrained` writes."""

import json
from collections.abc import Mapping

from huggingface_hub import ModelCard, ModelCardData

from orchardvision.io.weights import ModelConfig
from orchardvision.zoo import MODELS

# Users' text, such as class names, stands as JSON in a code block, where it cannot be markup.
_TEMPLATE = """---
{{ card_data }}
---

# {{ name }}

```python
{% if in_zoo %}from orchardvision import {{ name }}

{% endif %}model = {{ name }}.from_pretrained("this folder, or its Hub id")
model.predict({{ inputs }}).plot()
```
{% for title, content in sections %}
## {{ title }}

```json
{{ content }}
```
{% endfor %}"""


def model_card(config: ModelConfig, pipeline_tag: str | None, scores: Mapping[str, float]) -> str:
    """Markdown with the Hub's front matter."""
    sections = {
        "Validation scores": dict(scores),
        "Credit for earlier training data": config.credits,
        "Configuration": config.arguments,
    }
    card = ModelCard.from_template(
        ModelCardData(
            library_name="orchardvision",
            pipeline_tag=pipeline_tag,
            tags=["agriculture", "robotics"],
        ),
        template_str=_TEMPLATE,
        name=config.model,
        in_zoo=config.model in MODELS,
        inputs='"left.png", "right.png"' if config.model == "StereoRDNet" else '"tree.jpg"',
        sections=[
            (k, json.dumps(v, indent=2, ensure_ascii=False)) for k, v in sections.items() if v
        ],
    )
    return str(card)
