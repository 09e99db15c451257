/* The RDMA ports that `ibstat` and `ibstatus` list. */
#include "import/importer.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* From a port's heading to its last key, with a log's prefix on each line. */
#define PORT_MAX_BYTES 1500

typedef struct {
    Phrase adapter;
    Label model, card;
    Label port; /* the id of the one being read, or empty */
    const char *port_place;
} Adapter;

static void begin_port(Importer *importer, Adapter *adapter, uint64_t number) {
    adapter->port =
        number > 1 ? label("%.60s:%" PRIu64, adapter->adapter.text, number) : excerpt(adapter->adapter.text);
    adapter->port_place = importer->place;
    if (importer->has_several_ranks) {
        importer_refuse(importer, "its lines come from several ranks or hosts; " DIFFERENT_MACHINES);
    }
    Nic *const nic = listed_nic(importer, adapter->port.text);
    if (nic == NULL) {
        return;
    }
    if (nic->card[0] != '\0' && adapter->card.text[0] != '\0' && strcmp(nic->card, adapter->card.text) != 0) {
        importer_refuse(importer,
                        "the outputs come from different machines: %s is another card in %s than in "
                        "%s; " DIFFERENT_MACHINES,
                        nic->id, file_line_name(importer_source(importer)).text,
                        file_line_name(nic->source).text);
    }
    if (adapter->model.text[0] != '\0') {
        text_assign(&nic->model, "%s", adapter->model.text);
        text_assign(&nic->card, "%s", adapter->card.text);
    }
    importer->listed.report.nics_state = FACT_KNOWN;
}

static void read_adapter(Importer *importer, const char **at) {
    Adapter *const adapter = importer->state;
    Phrase name;
    uint64_t port = 0;
    if (take_fields(at, "%s'", &name) && name.text[0] != '\0' && strchr(name.text, ' ') == NULL) {
        *adapter = (Adapter){.adapter = name};
        importer_add_origin(importer, importer->variant == 0 ? "ibstat" : "ibstatus");
        if (take_fields(at, "port %u status:", &port)) {
            begin_port(importer, adapter, port);
        }
    }
}

static void read_port(Importer *importer, const char **at) {
    Adapter *const adapter = importer->state;
    uint64_t number = 0;
    if (adapter->model.text[0] != '\0' && take_fields(at, "%u:", &number)) {
        begin_port(importer, adapter, number);
    }
}

static void read_model(Importer *importer, const char **at) {
    Adapter *const adapter = importer->state;
    adapter->model = adapter->adapter.text[0] == '\0' ? adapter->model
                     : ends_line(*at)                 ? label("unknown")
                                                      : take_identifier(at);
}

/* People often blank a GUID out before they paste. */
static void read_card(Importer *importer, const char **at) {
    const Label guid = take_identifier(at);
    const bool is_real = strlen(guid.text) == strlen("0x0123456789abcdef") &&
                         guid.text[2 + strspn(guid.text + 2, "0123456789abcdef")] == '\0' &&
                         guid.text[2 + strspn(guid.text + 2, "0")] != '\0';
    ((Adapter *)importer->state)->card = is_real ? guid : (Label){{0}};
}

typedef enum { KEY_STATE, KEY_PHYSICAL_STATE, KEY_RATE, KEY_LINK_LAYER } PortKey;

static void read_key(Importer *importer, const char **at) {
    Adapter *const adapter = importer->state;
    const bool is_in_port =
        adapter->port.text[0] != '\0' && importer->place - adapter->port_place < PORT_MAX_BYTES;
    Nic *const nic = is_in_port ? listed_nic(importer, adapter->port.text) : NULL;
    uint64_t code = 0;
    double rate = 0;
    if (nic == NULL) {
        return;
    }
    if (importer->variant == KEY_RATE) {
        nic->rate = take_number(at, &rate) && rate >= 1 && **at != '\0' ? rate : nic->rate;
        return;
    }
    take_fields(at, "%u:", &code);
    const Label word = take_identifier(at);
    if (importer->variant == KEY_PHYSICAL_STATE) {
        text_assign(&nic->physical_state, "%s", word.text);
    } else if (importer->variant == KEY_LINK_LAYER) {
        text_assign(&nic->link_layer, "%s", strcmp(word.text, "IB") == 0 ? "InfiniBand" : word.text);
        adapter->port = (Label){{0}};
    }
    /* Of several readings of a port, the worst stays. */
    for (PortState state = 0; importer->variant == KEY_STATE && state < nic->state; state++) {
        if (strncasecmp(word.text, port_state_names[state], strlen("init")) == 0) {
            nic->state = state;
            file_line_set(&nic->source, importer_source(importer));
        }
    }
}

void read_ib_ports(Importer *importer, const char *text) {
    static const Matcher matchers[] = {
        {"CA '", .read = read_adapter},
        {"Infiniband device '", read_adapter, .variant = 1},
        {"CA type:", .read = read_model},
        {"System image GUID:", .read = read_card},
        {"Port", .read = read_port},
        {"State:", read_key, .variant = KEY_STATE},
        {"state:", read_key, .variant = KEY_STATE},
        {"Physical state:", read_key, .variant = KEY_PHYSICAL_STATE},
        {"phys state:", read_key, .variant = KEY_PHYSICAL_STATE},
        {"Rate:", read_key, .variant = KEY_RATE},
        {"rate:", read_key, .variant = KEY_RATE},
        {"Link layer:", read_key, .variant = KEY_LINK_LAYER},
        {"link_layer:", read_key, .variant = KEY_LINK_LAYER},
        {0},
    };
    importer_scan_with(importer, text, matchers, &(Adapter){0});
}
