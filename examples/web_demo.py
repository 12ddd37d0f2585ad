"""A page for trying the corrector in a browser. It is served to this machine alone and contacts no other."""

import argparse
from collections.abc import Sequence
from typing import Any

import gradio as gr
import transformers

import plome_hf

EXAMPLE = "请准时参家会议。\n今天天气很好，我们一起去公圆散步吧。"
# The viewer's own fonts, so that none is fetched.
THEME = gr.themes.Default(font=[gr.themes.Font("sans-serif")], font_mono=[gr.themes.Font("monospace")])


def build_page(corrector: plome_hf.TextCorrectionPipeline) -> gr.Blocks:
    def correct(text: str, threshold: float, protect: str) -> tuple[str, str]:
        result = corrector(text, threshold=threshold, protect=protect.split())
        # This is the view that a notebook shows, in which the user's text is escaped.
        return result._repr_html_(), result["corrected_text"]

    with gr.Blocks(title="PLOME", analytics_enabled=False) as page:
        gr.Markdown("# PLOME: Chinese spelling correction")
        with gr.Row():
            with gr.Column():
                text = gr.Textbox(EXAMPLE, label="Text", lines=3)
                protect = gr.Textbox(label="Protected words", placeholder="separated by spaces")
                threshold = gr.Slider(0, 1, corrector.model.config.threshold, step=0.01, label="Threshold")
                button = gr.Button("Correct", variant="primary")
            with gr.Column():
                corrected = gr.Textbox(label="Corrected text", lines=3, interactive=False)
                changes = gr.HTML(elem_id="changes", container=True, padding=True)
        button.click(correct, [text, threshold, protect], [changes, corrected])
    return page


def serve(argv: Sequence[str] | None = None) -> gr.Blocks:
    """Starts the server in a thread. Calling `close` on the result stops it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="plome", help="a folder or a hub name (default: plome)")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    args = parser.parse_args(argv)

    pipeline: Any = transformers.pipeline  # its annotations know only the built-in tasks
    page = build_page(pipeline("text-correction", model=args.model))
    # Defaults are spelt out too, because GRADIO_* and OTEL_* variables would otherwise change them.
    page.launch(
        server_name="127.0.0.1",
        server_port=args.port,
        share=False,
        ssr_mode=False,
        enable_monitoring=False,
        run_history=False,
        app_kwargs={"telemetry": {"auto_configure": False, "tracing": False, "metrics": False, "logs": False}},
        theme=THEME,
        css="#changes div { font-size: 1.25rem }",
        footer_links=[],
        prevent_thread_lock=True,
    )
    return page


if __name__ == "__main__":
    serve().block_thread()
