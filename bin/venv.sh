# Sourced by the other scripts. `use_venv run|dev` sets $root and $venv, and installs the pinned packages once.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

make_venv() {
  local candidate
  for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$candidate" -m venv --clear "$venv" >&2 && return
    fi
  done
  rm -rf "$venv"
  echo "zonewatch needs Python 3.11 or later with its venv module (Debian: python3-venv). Set PYTHON to name one." >&2
  exit 1
}

use_venv() {
  local lock=$root/requirements/$1.txt stamp
  venv=$root/.venv
  if [ ! -w "$root" ] || { [ -e "$venv" ] && [ ! -w "$venv" ]; }; then
    venv=${XDG_CACHE_HOME:-$HOME/.cache}/zonewatch/venv-$(cksum <<<"$root" | cut -d' ' -f1)
  fi
  stamp=$venv/installed-$1-$(cksum <"$lock" | cut -d' ' -f1)
  if [ ! -e "$stamp" ] || [ ! -x "$venv/bin/python" ]; then
    mkdir -p "$(dirname "$venv")"
    (
      # Workers are often started side by side; only one may install.
      if command -v flock >/dev/null; then flock 9; fi
      [ -e "$stamp" ] && [ -x "$venv/bin/python" ] && exit
      echo "Installing the pinned packages into $venv ..." >&2
      "$venv/bin/python" -m pip --version >/dev/null 2>&1 || make_venv
      "$venv/bin/python" -m pip install -qq --disable-pip-version-check --no-deps --no-compile -r "$lock" >&2
      # pip would compile on one core, and the packages' own tests too. What is left out compiles on first use.
      "$venv/bin/python" -m compileall -qq -j 0 -x '/(tests?|pip|setuptools|lexers)/' "$venv/lib" >&2 || true
      touch "$stamp"
    ) 9<"$root/bin/venv.sh"
  fi
  unset PYTHONDONTWRITEBYTECODE  # or every command would compile the project again
  export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
}
