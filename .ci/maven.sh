# Sourced: puts Maven and a JDK on the path, from conda-forge into `$root/target` if they are missing.
if ! command -v mvn >/dev/null; then
    java=$root/target/java
    [ -d "$java" ] || micromamba create --yes --quiet --prefix "$java" --channel conda-forge maven=3.9 openjdk=17
    PATH="$java/bin:$PATH"
fi
