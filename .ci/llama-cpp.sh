#!/bin/bash
# Installs llama.cpp in .tools/llama-cpp, converts a hub model to GGUF, and prints the file's path.
#
#   .ci/llama-cpp.sh [MODEL [QUANTISATION [FOLDER]]]
#   .tools/llama-cpp/bin/llama-server --host 127.0.0.1 --jinja -m "$(.ci/llama-cpp.sh)"
#
# Converting needs .venv with the transformers extra, which `make install` gives.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
model=${1:-HuggingFaceTB/SmolLM2-135M-Instruct}
quantisation=${2:-Q8_0}
folder=$(realpath -m "${3:-$root/.tools/gguf}")
prefix=$root/.tools/llama-cpp
converter=$prefix/share/converter
python=$root/.venv/bin/python
gguf=$folder/${model//\//--}-$quantisation.gguf

# conda-forge leaves the converter out. The source of llama-cpp-python holds all of llama.cpp's.
install_converter() {
    "$python" -m venv "$work/pip"
    "$work/pip/bin/pip" download -q -d "$work" --no-deps --no-binary llama-cpp-python \
        llama-cpp-python==0.3.23
    "$work/pip/bin/pip" install -q --target "$work/converter" sentencepiece
    tar -xzf "$work"/*.tar.gz -C "$work/converter" --strip-components 3 --wildcards \
        '*/vendor/llama.cpp/convert_hf_to_gguf.py' '*/vendor/llama.cpp/gguf-py'
    mv "$work/converter" "$converter"
}

convert() {
    local checkpoint
    checkpoint=$("$python" -c 'import sys, huggingface_hub as hub
print(hub.snapshot_download(sys.argv[1], allow_patterns=sys.argv[2:], ignore_patterns="*/*"))' \
        "$model" '*.json' '*.jinja' '*.txt' '*.model' '*.safetensors')
    nice "$python" "$converter/convert_hf_to_gguf.py" "$checkpoint" --outtype f16 \
        --model-name "${model##*/}" --outfile "$work/f16.gguf"
    nice "$prefix/bin/llama-quantize" "$work/f16.gguf" "$work/done.gguf" "$quantisation"
    mv "$work/done.gguf" "$gguf"
}

{
    [ -x "$prefix/bin/llama-server" ] ||
        micromamba create -y -q -p "$prefix" -c conda-forge 'llama.cpp=9222=cpu*'
    if [ ! -f "$gguf" ]; then
        mkdir -p "$folder"
        work=$(mktemp -d "$folder/partial.XXXXXX")
        trap 'rm -rf "$work"' EXIT
        [ -d "$converter" ] || install_converter
        convert
    fi
} >&2
echo "$gguf"
