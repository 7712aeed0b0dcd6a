#include "tools/remote/trust.h"

#include "base/settings.h"

#include <glib.h>
#include <unistd.h>

static const char *const host_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL, Amazon Linux */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
    "/etc/ssl/ca-bundle.pem",                            /* SUSE */
    "/etc/ssl/cert.pem",                                 /* OpenSSL's own name */
};

#define HOST_FOLDER "/etc/ssl/certs"

static const char *host_bundle(void)
{
    for (size_t i = 0; i < COUNT_OF(host_bundles); i++) {
        if (access(host_bundles[i], R_OK) == 0)
            return host_bundles[i];
    }
    return NULL;
}

/* RHEL has the folder too, with nothing but the bundle in it. */
static const char *host_folder(void)
{
    g_autoptr(GDir) folder = g_dir_open(HOST_FOLDER, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (g_str_has_suffix(name, ".0"))
            return HOST_FOLDER;
    }
    return NULL;
}

static const char *variable(const char *name)
{
    struct span value = settings_variable(name);
    g_autofree char *text = g_strndup(value.data, value.size);
    return g_intern_string(text);
}

struct trust trust_find(const char *file)
{
    struct trust trust = {.folder = variable("SSL_CERT_DIR") ?: host_folder()};
    const char *named[] = {file, variable("CURL_CA_BUNDLE"), variable("SSL_CERT_FILE")};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (named[i])
            trust.files[trust.count++] = named[i];
    }
    if (trust.count)
        return trust;
    /* Reading the whole bundle takes far longer than looking in the folder, so that is tried alone first. The
     * bundle still counts: people add an authority to it and not to the folder. */
    if (trust.folder)
        trust.files[trust.count++] = NULL;
    trust.files[trust.count++] = host_bundle();
    return trust;
}
