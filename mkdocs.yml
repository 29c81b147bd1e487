site_name: orchardvision
theme: readthedocs
exclude_docs: "*.py"
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Home: index.md
  - Guides:
      - Locate fruit: locate.md
      - Plan the pick: picking.md
      - Count a row: row.md
      - Cameras and units: cameras.md
      - Read recordings: recordings.md
      - Label and fine-tune on your orchard: fine-tuning.md
      - Use the parts with Lightning: lightning.md
      - Use several machines: several-machines.md
      - Deploy on a robot: deploy.md
      - Run as a ROS 2 node: ros.md
      - Publish weights: weights.md
      - Reproduce the papers: reproduce.md
  - Models:
      - Apple masks: masks.md
      - Depth from one photo: depth.md
      - Fast depth and upsampling: sffnet.md
      - Stereo: stereo.md
      - Direction: direction.md
  - Model cards:
      - cards/maskrcnn-slim.apple-bbch/README.md
      - cards/hrnet-w18.rendered/README.md
      - cards/sffnet-slim.rendered/README.md
      - cards/rdnet-slim.rendered/README.md
      - cards/rdnet-fast.rendered/README.md
      - cards/openpose-slim.rendered/README.md
  - Reference:
      - Data formats: data.md
      - Rendered orchards: rendering.md
      - Speed: speed.md
      - API: api.md
      - Departures from the papers: papers.md
      - Architecture: architecture.md
