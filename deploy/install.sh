#!/bin/bash
# Installs or upgrades nirstream as a systemd service. Configuration, secrets and data are kept.
set -euo pipefail
umask 022

readonly PREFIX=/opt/nirstream ETC=/etc/nirstream UNIT=/etc/systemd/system/nirstream.service
readonly ACL=/etc/mosquitto/nirstream.acl
# The SHA-256 of that file as each earlier release installed it.
readonly EARLIER_ACLS='8fd0b79845261e3811e0932ccc785d6a675d0060da37408831cba87461efdb90'
DEPLOY=$(dirname "$(readlink -f "$0")")
PYTHON=${PYTHON:-python3}

usage() {
    cat <<END
Usage: sudo $0 [--with-broker] SOURCE

SOURCE is a folder of wheels, which needs no network, or else anything that pip
installs: a wheel, a clone of the project, or a git+ URL.

  --with-broker  Also set up this computer's Mosquitto, with TLS, logins and ACLs.
END
}

fail() {
    echo "Error: $*" >&2
    exit 1
}

read_arguments() {
    source='' with_broker=false
    for argument; do
        case $argument in
        -h | --help) usage && exit ;;
        --with-broker) with_broker=true ;;
        -*) fail "there is no option $argument; see --help" ;;
        *)
            [[ -z $source ]] || fail "give one SOURCE; for several wheels, give their folder"
            source=$argument
            ;;
        esac
    done
    [[ -n $source ]] || fail "say what to install; see --help"
}

# Sets `requirement`, the arguments for pip.
find_requirement() {
    if [[ $source == *://* ]]; then
        requirement=("$source")
    elif [[ -f $source || -f $source/pyproject.toml ]]; then
        requirement=("$(readlink -f "$source")")
    elif [[ -d $source ]]; then
        local wheels=("$source"/nirstream-*.whl)
        [[ -f ${wheels[0]} ]] || fail "$source holds no nirstream wheel"
        ((${#wheels[@]} == 1)) || fail "$source holds several nirstream wheels; keep one"
        requirement=(--no-index --find-links "$source" "${wheels[0]}")
    else
        fail "$source does not exist"
    fi
}

check_computer() {
    ((EUID == 0)) || fail "run this with sudo"
    [[ -d /run/systemd/system ]] || fail "this computer does not run systemd"
    "$PYTHON" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        fail "Python 3.11 or later is needed, with Debian's package python3-venv"
    if $with_broker; then
        [[ -d /etc/mosquitto/conf.d ]] || fail "--with-broker needs Debian's package mosquitto"
        command -v openssl >/dev/null || fail "--with-broker needs Debian's package openssl"
        if grep -s -E '^\s*(listener|port|password_file|acl_file)\s' --exclude=nirstream.conf \
            /etc/mosquitto/mosquitto.conf /etc/mosquitto/conf.d/*.conf >&2; then
            fail "this Mosquitto is already set up, as shown above. Leave out --with-broker," \
                "and merge the files of $DEPLOY/mosquitto into its configuration"
        fi
    fi
}

# Each release has a folder of its own, so the running one is whole until the switch.
build_release() {
    release=$(mktemp -d "$PREFIX/releases/$(date -u +%Y%m%dT%H%M%SZ).XXX")
    trap '[[ $PREFIX/current -ef $release ]] || rm -rf "$release"' EXIT
    chmod 755 "$release"
    echo "Installing into $release, which takes a minute or two"
    "$PYTHON" -m venv "$release"
    "$release/bin/pip" install --quiet --disable-pip-version-check "${requirement[@]}" ||
        fail "pip could not install $source. Nothing has changed"
    install -m 644 "$DEPLOY/systemd/nirstream.service" "$release/"
    "$release/bin/nirstream" --version || fail "the new release does not run. Nothing has changed"
    if $in_service; then
        CREDENTIALS_DIRECTORY=$ETC/credentials "$release/bin/nirstream" check ||
            fail "the new release refuses the configuration. Nothing has changed"
    fi
}

install_if_missing() {
    [[ -e ${*: -1} ]] || install "$@"
}

make_password() {
    [[ -s $1 ]] || (umask 077 && head -c 18 /dev/urandom | base64 | tr +/ Aa >"$1")
}

set_up_files() {
    systemd-sysusers --inline 'u nirstream - "nirstream daemon" /var/lib/nirstream'
    install -d -m 755 "$ETC" "$ETC/models"
    install -d -m 700 "$ETC/credentials"
    install_if_missing -m 640 -g nirstream "$DEPLOY/systemd/nirstream.yaml" "$ETC/nirstream.yaml"
    for name in mqtt_password notification_url; do
        install_if_missing -m 600 /dev/null "$ETC/credentials/$name"
    done
    make_password "$ETC/credentials/opcua_password"
    install -m 755 "$DEPLOY/systemd/nirstream.sh" /usr/local/bin/nirstream
}

# Self-signed, for this computer's name and addresses. It lasts, as nobody would renew it.
make_certificate() {
    local stem=/etc/mosquitto/nirstream names=DNS:$HOSTNAME,DNS:localhost address
    for address in 127.0.0.1 $(hostname --all-ip-addresses); do
        names+=,IP:$address
    done
    install -m 600 -o mosquitto -g mosquitto /dev/null $stem.key
    openssl req -x509 -nodes -days 36500 -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
        -subj "/CN=nirstream broker" -addext "subjectAltName=$names" \
        -keyout $stem.key -out $stem.crt 2>/dev/null || fail "openssl made no certificate"
}

set_up_broker() {
    local passwords=/etc/mosquitto/nirstream.passwords user file
    if [[ ! -e $passwords ]]; then
        install -m 600 /dev/null "$passwords.new"
        while read -r user; do
            file=$ETC/credentials/mqtt_password_$user
            [[ $user != nirstream ]] || file=$ETC/credentials/mqtt_password
            make_password "$file"
            echo "$user:$(<"$file")" >>"$passwords.new"
        done < <(sed -n 's/^user //p' "$DEPLOY/mosquitto/nirstream.acl")
        # Hashed in place, because any user could read a password given as an argument.
        (umask 077 && mosquitto_passwd -U "$passwords.new")
        chown mosquitto: "$passwords.new"
        mv "$passwords.new" "$passwords"
    fi
    install_if_missing -m 600 -o mosquitto -g mosquitto "$DEPLOY/mosquitto/nirstream.acl" $ACL
    if [[ ! -e /etc/mosquitto/conf.d/nirstream.conf || ! -e /etc/mosquitto/nirstream.crt ]]; then
        [[ -e /etc/mosquitto/nirstream.crt ]] || make_certificate
        install_if_missing -m 644 \
            "$DEPLOY/mosquitto/nirstream.conf" /etc/mosquitto/conf.d/nirstream.conf
        systemctl restart mosquitto
    fi
    echo "The broker's passwords are in $ETC/credentials."
    echo "Other computers reach it on port 8883, and need /etc/mosquitto/nirstream.crt."
}

# A release may publish on a new topic. Rights that the site has edited are left to the site.
update_acl() {
    local shipped=$DEPLOY/mosquitto/nirstream.acl sum missing
    [[ -e $ACL ]] || return 0
    read -r sum _ < <(sha256sum $ACL)
    if [[ $EARLIER_ACLS == *$sum* ]]; then
        install -m 600 -o mosquitto -g mosquitto "$shipped" $ACL
        systemctl try-reload-or-restart mosquitto
        echo "The broker's rights in $ACL now cover this release's topics."
    elif missing=$(grep '^topic ' "$shipped" | grep -v -x -F -f $ACL); then
        echo "$ACL was edited, so it is kept. It lacks these rights of $shipped:"
        echo "$missing"
    fi
}

switch_to() {
    ln -sfn "$1" "$PREFIX/next"
    mv -T "$PREFIX/next" "$PREFIX/current"
    install -m 644 "$1/nirstream.service" "$UNIT"
    systemctl daemon-reload
}

main() {
    read_arguments "$@"
    find_requirement
    check_computer
    install -d "$PREFIX/releases"
    exec 9<"$PREFIX"
    flock --nonblock 9 || fail "another installation is under way"

    local previous
    previous=$(readlink "$PREFIX/current" || true)
    case $(systemctl is-active nirstream || true) in
    active | activating | reloading) in_service=true ;;
    *) in_service=false ;;
    esac

    build_release
    set_up_files
    if $with_broker; then set_up_broker; fi
    update_acl
    sync --file-system "$release"
    switch_to "$release"
    # The daemon commits its migration only as it reports ready, so the way back stays open.
    if $in_service && ! systemctl restart nirstream; then
        [[ -n $previous ]] || fail "the service did not start: see journalctl -u nirstream"
        switch_to "$previous"
        systemctl restart nirstream || true
        fail "the new release did not start, so the old one is back: see journalctl -u nirstream"
    fi
    for old in "$PREFIX"/releases/*; do
        [[ $old == "$release" || $old == "$previous" ]] || rm -rf "$old"
    done

    if $in_service; then
        echo "The service is running the new release."
    else
        cat <<END
Installed. To start it:
  sudo install -m 644 YOUR_MODEL.json $ETC/models/belt1.json
  sudoedit $ETC/nirstream.yaml
  sudo nirstream check
  sudo systemctl enable --now nirstream
END
    fi
}

main "$@"
