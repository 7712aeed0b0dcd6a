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

const char *trust_host_bundle(void)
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

/* Equal values are the same pointer. */
static const char *value_of(const char *name)
{
    struct span value = settings_variable(name);
    g_autofree char *text = g_strndup(value.data, value.size);
    return g_intern_string(text);
}

static void add(struct trust *trust, const char *file, const char *folder)
{
    bool is_new = file || folder;
    for (size_t i = 0; i < trust->count; i++)
        is_new &= trust->choices[i].file != file || trust->choices[i].folder != folder;
    if (is_new)
        trust->choices[trust->count++] = (struct authorities){file, folder};
}

struct trust trust_find(const char *variable)
{
    struct trust trust = {0};
    const char *folder = value_of("SSL_CERT_DIR") ?: host_folder();
    /* Each by itself, because libcurl remembers a file that it has read only if there is no folder. */
    add(&trust, variable ? value_of(variable) : NULL, NULL);
    add(&trust, value_of("SSL_CERT_FILE"), NULL);
    add(&trust, value_of("CURL_CA_BUNDLE"), NULL);
    bool has_file = trust.count;
    add(&trust, trust.choices[0].file, folder);
    /* People add an authority to the host's bundle and not to its folder. */
    if (!has_file)
        add(&trust, trust_host_bundle(), NULL);
    trust.count = MAX(trust.count, 1);
    return trust;
}
