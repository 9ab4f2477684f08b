# Sourced: runs `$weir up "$@"` until the script ends, and exports WEIR_URL and WEIR_TOKEN.
# With SERVER=serve it runs `weir serve` instead.
data=$(mktemp -d)
"$weir" "${SERVER:-up}" --data "$data" --listen 127.0.0.1:0 "$@" >"$data/output" &
up=$!
trap 'kill $up && wait $up; rm -rf "$data"' EXIT
trap 'exit 130' INT TERM
until grep -qs 'is ready' "$data/output"; do
    kill -0 $up
    sleep 0.2
done

WEIR_URL=$(cat "$data/url")
WEIR_TOKEN=$(cat "$data/admin-token")
export WEIR_URL WEIR_TOKEN
