# NVIDIA's chips from Fermi to Blackwell. Nothing here was checked on a card.
#
# ids    PCI device ids under vendor 10de. A range runs from the first to the last display device that the
#        sources list for the chip, with no other kind of device between them.
# cards  Names without "NVIDIA" or "GeForce", and without what never changes the chip's capability: memory size,
#        board form, Mobile, Max-Q, OEM. A name under chips of different capabilities is ambiguous.
#        A series stands under one chip of each capability that its GeForce cards have.
#
# Each architecture's last driver stands in ../cards.yaml.
#
# Left out of `cards`, so that the name alone means the common chip: GT 710 on GF119, GT 720 and GT 1030 on
# GK107, GTX 750 Ti on GK106, GTX 750 on GM206. Their ids still give the rare chip.
format: 1

sources:
  ids and names:
    - The PCI ID Project's pci.ids of 2026-08-22 (3-clause BSD), https://github.com/pciutils/pciids
    - The table of GPUs for driver 595.45.04, https://github.com/NVIDIA/open-gpu-kernel-modules
    - For the 730A and the 930A, the device table of Linux's nouveau driver
  capabilities:
    - NVIDIA's table, https://developer.nvidia.com/cuda-gpus; where it disagrees with a card's chip, the chip
    - General knowledge for GP10B, GV11B and GB10B (in the numbering of CUDA 13); GB102 by its product, the B100
  Arm systems:
    - General knowledge of NVIDIA's Grace superchips. The B200 and B300 are also sold for x86_64.
    - The T4G, https://github.com/awsdocs/amazon-ec2-user-guide (install-nvidia-driver.md)
  cloud instances:
    - AWS up to P4d and G5, https://github.com/awsdocs/amazon-ec2-user-guide (install-nvidia-driver.md)
    - AWS P5, G6 and Gr6, https://github.com/rapidsai/deployment (source/cloud/aws/index.md)
    - Google Cloud, https://cloud.google.com/compute/docs/gpus; for G4, https://github.com/dstackai/dstack/pull/3213
    - Azure NC and NV, https://github.com/MicrosoftDocs/azure-docs (includes/virtual-machines-common-sizes-gpu.md)
    - Azure's later families, SkyPilot's table of their accelerators
    - General knowledge for AWS from P5e and G6e on, for A4X Max, and for the shares of Azure's A10

# Beside a card with more multiprocessors, TensorFlow ignores one that has fewer than `enough`.
# Each pair is the fewest and the most, from general knowledge. A chip that is not listed always has
# enough. `cards` narrows the range of common products.
multiprocessors:
  enough: 8
  chips: {GF104: [5, 8], GF106: [3, 4], GF108: [1, 2], GF114: [6, 8], GF116: [3, 4], GF117: [1, 2],
          GF119: [1, 1], GK104: [3, 8], GK106: [3, 5], GK107: [1, 2], GK208: [1, 2], GM107: [3, 5],
          GM108: [2, 3], GM206: [4, 8], GP106: [5, 10], GP107: [2, 6], GP108: [2, 3],
          TU117: [6, 16], GA107: [6, 20]}
  cards: {GTX 660: [5, 6], GTX 660 Ti: [7, 7], GTX 670: [7, 7], GTX 680: [8, 8], GTX 760: [6, 6],
          GTX 770: [8, 8], Quadro K4200: [7, 7], GTX 950: [6, 8], GTX 960: [8, 10],
          Quadro M2000: [6, 6], GTX 1050: [5, 6], GTX 1050 Ti: [6, 6], GTX 1060: [9, 10],
          T400: [6, 6], Quadro T400: [6, 6], GTX 1650: [14, 16], RTX A400: [6, 6],
          RTX 3050: [16, 20], RTX 3060: [28, 30], RTX A2000: [20, 26]}

# Cards that come only beside an Arm CPU, though others of their capability do not. They are refused by name.
arm:
  cards: [GH200, GB200, GB300, Grace Hopper, Grace Blackwell, T4G]
  instead: it is an Arm system, and this tap is for x86_64 only. Use NVIDIA's own containers

# The card in each type of cloud instance. Case does not count.
#   types  regular expressions, for Python and Ruby alike. SIZE is AWS's, as in ".2xlarge".
#   alone  short names that count only where nothing else is typed: a G5 is also a laptop, and NV12 a video format.
# AWS's G2, G4, P4 and P6 and Google's A2, A4, G2 and G4 have no short name, since each also means another card.
instances:
  # AWS
  - {card: GRID K520, types: g2SIZE}
  - {card: Tesla M60, types: 'g3s?SIZE', alone: [g3, g3s]}
  - {card: Tesla T4, types: 'g4dn(?:SIZE)?'}
  - {card: A10G, types: g5SIZE, alone: g5}
  - {card: T4G, types: g5gSIZE, alone: g5g}
  - {card: L4, types: 'gr?6SIZE', alone: [g6, gr6]}
  - {card: L40S, types: g6eSIZE, alone: g6e}
  - {card: RTX PRO 6000 Blackwell, types: g7eSIZE, alone: g7e}
  - {card: Tesla K80, types: p2SIZE, alone: p2}
  - {card: Tesla V100, types: [p3SIZE, 'p3dn(?:SIZE)?'], alone: p3}
  - {card: A100, types: 'p4de?(?:SIZE)?'}
  - {card: H100, types: p5SIZE, alone: p5}
  - {card: H200, types: 'p5en?SIZE', alone: [p5e, p5en]}
  - {card: B200, types: 'p6-b200(?:SIZE)?'}
  - {card: B300, types: 'p6-b300(?:SIZE)?'}
  - {card: GB200, types: 'p6e-gb200(?:SIZE)?'}
  # Google Cloud
  - {card: A100, types: 'a2-(?:high|mega|ultra)gpu(?:-\d{1,2}g)?'}
  - {card: H100, types: 'a3-(?:high|mega|edge)gpu(?:-\dg)?'}
  - {card: H200, types: 'a3-ultragpu(?:-\dg)?'}
  - {card: B200, types: 'a4-highgpu(?:-\dg)?'}
  - {card: GB200, types: 'a4x-highgpu(?:-\dg)?'}
  - {card: GB300, types: 'a4x-maxgpu(?:-\dg)?'}
  - {card: L4, types: 'g2-standard(?:-\d{1,2})?'}
  - {card: RTX PRO 6000 Blackwell, types: 'g4-standard-(?:48|96|192|384)'}
  # Azure
  - {card: Tesla K80, types: 'standard[_ ]nc(?:6|12|24r?)(?:_promo)?(?! v\d)', alone: [nc6, nc12, nc24, nc24r]}
  - {card: Tesla P100, types: 'nc(?:6|12|24)r?s[_ ]?v2'}
  - {card: Tesla V100, types: ['nc(?:6|12|24)r?s[_ ]?v3', 'nd40r?s[_ ]?v2']}
  - {card: Tesla T4, types: 'nc\d{0,2}as[_ ]?t4[_ ]?v3'}
  - {card: A100, types: ['n[cd]\d{0,2}[a-z]{1,4}[_ ]?a100[_ ]?v4', 'nd96asr[_ ]?v4']}
  - {card: H100, types: 'n[cd]\d{0,2}[a-z]{1,4}[_ ]?h100[_ ]?v5'}
  - {card: H200, types: 'nd96isr[_ ]?h200[_ ]?v5'}
  - {card: Tesla P40, types: 'standard[_ ]nd(?:6|12|24r?)s', alone: [nd6s, nd12s, nd24s, nd24rs]}
  - card: Tesla M60
    types: ['standard[_ ]nv(?:6|12|24)(?:_promo)?(?! v\d)', 'nv(?:6|12|24|48)s[_ ]?v[23]']
    alone: [nv6, nv12, nv24]
  # These are virtual GPUs, which not every release can use.
  - {card: A10, share: 4Q, types: 'nv6ads[_ ]?a10[_ ]?v5'}
  - {card: A10, share: 8Q, types: 'nv12ads[_ ]?a10[_ ]?v5'}
  - {card: A10, share: 12Q, types: 'nv18ads[_ ]?a10[_ ]?v5'}
  - {card: A10, share: 24Q, types: 'nv(?:36|72)adm?s[_ ]?a10[_ ]?v5'}

# Words beside a name that never change its chip: makers and lines of boards, and their forms.
filler: [ASUS, Colorful, Dell, EVGA, Gainward, Galax, Gigabyte, HP, KFA2, Leadtek, Lenovo, MSI, Palit, PNY, Zotac,
         Aero, AMP, Aorus, Armor, Dual, Eagle, FE, Founders, FTW, FTW2, FTW3, G1, Gaming, OC, Phoenix, ROG, SC, Strix,
         Suprim, Trio, TUF, Turbo, Ventus, Windforce, XC, XC3,
         card, cards, Design, Desktop, Edition, Generation, GPU, GPUs, graphics, LHR, Lovelace, Max, OEM, Q, Server,
         Superchip, v2, Workstation, NVL, NVLink, PCIe, SSE2, SXM, SXM2, SXM3, SXM4, SXM5, SXM6, memory, RAM, VRAM]

architectures:
  Fermi:
    chips:
      GF100:
        capability: 2.0
        ids: [06c0-06df, 109a-109b]
        cards: [GTX 465, GTX 470, GTX 480, GTX 480M, Quadro 4000, Quadro 5000, Quadro 5000M, Quadro 5010M,
                Quadro 6000, Quadro 7000, Tesla C2050, Tesla C2070, Tesla M2070, Tesla M2070-Q, Tesla T20]
      GF104:
        capability: 2.1
        ids: [0e22-0e3b]
        cards: [GTX 460, GTX 460 SE, GTX 470M, GTX 485M, Quadro 3000M, Quadro 4000M]
      GF106:
        capability: 2.1
        ids: [0dc0-0dda]
        cards: [GT 435M, GT 440, GT 445M, GT 550M, GT 555M, GTS 450, GTX 460M, Quadro 2000, Quadro 2000D,
                Quadro 2000M]
      GF108:
        capability: 2.1
        ids: [0de0-0dfc, 0f00-0f06]
        cards: [610M, 615, GT 415M, GT 420, GT 420M, GT 425M, GT 430, GT 435M, GT 440, GT 520, GT 520M, GT 525M,
                GT 530, GT 540M, GT 550M, GT 555M, GT 610, GT 620, GT 620M, GT 630, GT 630M, GT 635M, GT 640M LE,
                GT 730, NVS 5200M, NVS 5400M, Quadro 500M, Quadro 600, Quadro 1000M]
      GF110:
        capability: 2.0
        ids: [1080-1096]
        cards: [GTX 560, GTX 560 Ti, GTX 570, GTX 580, GTX 590, Tesla C2050, Tesla C2075, Tesla C2090, Tesla M2075,
                Tesla M2090]
      GF114:
        capability: 2.1
        ids: [1200-1213]
        cards: [GT 645, GTX 460, GTX 460 SE, GTX 555, GTX 560, GTX 560 SE, GTX 560 Ti, GTX 570M, GTX 580M, GTX 670M,
                GTX 675M]
      GF116:
        capability: 2.1
        ids: [1241-1251]
        cards: [GT 545, GT 550M, GT 555M, GT 560M, GT 635M, GT 640, GTS 450, GTX 550 Ti]
      GF117:
        capability: 2.1
        ids: [1140]
        cards: [610M, 620M, 705A, 705M, 710A, 710M, 720A, 720M, 800M, 810M, 820A, 820M, GT 620M, GT 625M, GT 630M,
                GT 710M, GT 720A, GT 720M, GT 820M, NVS 5200M]
      GF119:
        capability: 2.1
        ids: [1040-107d]
        cards: [410M, 510, 605, 610, 610M, 705A, 705M, 800A, GT 520, GT 520M, GT 520MX, GT 610, GT 620, GT 625,
                GT 705, NVS 310, NVS 315, NVS 4200M, Quadro NVS 4200M]

  Kepler:
    chips:
      GK104:
        capability: 3.0
        ids: [1180-11bf]
        cards: [GRID K2, GRID K200, GRID K240Q, GRID K260Q, GRID K520, GTX 660, GTX 660 Ti, GTX 670, GTX 670MX,
                GTX 675MX, GTX 680, GTX 680M, GTX 680MX, GTX 690, GTX 760, GTX 760 Ti, GTX 770, GTX 775M, GTX 780M,
                GTX 860M, GTX 870M, GTX 880M, Quadro 4100, Quadro K3000M, Quadro K3100M, Quadro K4000M,
                Quadro K4100M, Quadro K4200, Quadro K5000, Quadro K5000M, Quadro K5100M, Tesla K8, Tesla K10,
                GTX 600 series, GTX 700 series]
      GK106:
        capability: 3.0
        ids: [11c0-11ff]
        cards: [GT 740, GTX 645, GTX 650, GTX 650 Ti, GTX 650 Ti Boost, GTX 660, GTX 760A, GTX 760M, GTX 765M,
                GTX 770M, Quadro K2100M, Quadro K4000]
      GK107:
        capability: 3.0
        ids: [0fc0-0fff]
        cards: [710A, 810M, 820M, GRID K1, GRID K100, GRID K140Q, GRID K340, GT 630, GT 640, GT 640M, GT 640M LE,
                GT 645M, GT 650M, GT 730, GT 730M, GT 740, GT 740M, GT 745A, GT 745M, GT 750M, GT 755M, GTX 650,
                GTX 660M, NVS 510, NVS 1000, Quadro 410, Quadro K420, Quadro K500M, Quadro K600, Quadro K1000M,
                Quadro K1100M, Quadro K2000, Quadro K2000D, Quadro K2000M]
      GK110:
        capability: 3.5
        ids: [0fa0-0fa7, 1001-1023, 1026-102a, 102e-103f, 130b]
        cards: [GTX 780, GTX 780 Ti, GTX TITAN, GTX TITAN Black, GTX TITAN Z, GTX Titan LE, Quadro K5200,
                Quadro K6000, Tesla K20, Tesla K20X, Tesla K20Xm, Tesla K20c, Tesla K20m, Tesla K20s, Tesla K40,
                Tesla K40d, Tesla K40m, Tesla K40s, Tesla K40st, Tesla K40t, GTX 700 series]
      GK180:
        capability: 3.5
        ids: [1024]
        cards: [Tesla K40c]
      GK208:
        capability: 3.5
        ids: [1280-12ba]
        cards: [710A, 710M, 730A, 805A, 810A, 825M, 910M, 920A, 920M, GT 630, GT 635, GT 640, GT 710, GT 720,
                GT 720M, GT 730, GT 730A, GT 730M, GT 735M, GT 740A, GT 740M, Quadro K510M, Quadro K610M]
      GK210:
        capability: 3.7
        ids: [102d]
        cards: [Tesla K80]
      GK20A:
        capability: 3.2
        cards: [Jetson TK1, Tegra K1]

  Maxwell:
    chips:
      GM107:
        capability: 5.0
        ids: [1380-139d, 13b0-13bd, 1789-179c]
        cards: [840M, 845M, 940M, 940MX, 945M, GRID M3-3020, GRID M30, GRID M40, GTX 745, GTX 750, GTX 750 Ti,
                GTX 850A, GTX 850M, GTX 860M, GTX 950A, GTX 950M, GTX 960A, GTX 960M, NVS 810, Quadro K620,
                Quadro K1200, Quadro K2200, Quadro K2200M, Quadro M600M, Quadro M620, Quadro M1000M, Quadro M1200,
                Quadro M2000M, Tesla M10, GTX 700 series, GTX 900 series]
      GM108:
        capability: 5.0
        ids: [1340-137d, 174d-174e]
        cards: [830A, 830M, 840A, 840M, 845M, 920MX, 930A, 930M, 930MX, 940A, 940M, 940MX, 945A, 945M, MX110, MX130,
                Quadro K620M, Quadro M500M, Quadro M520]
      GM200:
        capability: 5.2
        ids: [17c2-17fd]
        cards: [GTX 980 Ti, GTX TITAN X, M40, Quadro M6000, Tesla M40]
      GM204:
        capability: 5.2
        ids: [13ad-13ae, 13be-13fb, 1613-1676]
        cards: [GTX 960, GTX 965M, GTX 970, GTX 970M, GTX 980, GTX 980M, Quadro M2200, Quadro M3000 SE,
                Quadro M3000M, Quadro M4000, Quadro M4000M, Quadro M5000, Quadro M5000 SE, Quadro M5000M,
                Quadro M5500, Tesla M6, Tesla M60, GTX 900 series]
      GM206:
        capability: 5.2
        ids: [1401-1436]
        cards: [GTX 950, GTX 960, GTX 965M, Quadro M2000, Quadro M2200, Tesla M4]
      GM20B:
        capability: 5.3
        cards: [Jetson Nano, Jetson TX1, Tegra X1]

  Pascal:
    chips:
      GP100:
        capability: 6.0
        ids: [15c2-15ff, 1725-172f]
        cards: [CMP 100-100, Quadro GP100, Tesla P100]
      GP102:
        capability: 6.1
        ids: [1b00-1b78]
        cards: [GTX 1080 Ti, P102-100, Quadro P6000, TITAN X Pascal, TITAN Xp, Tesla P10, Tesla P40]
      GP104:
        capability: 6.1
        ids: [1b80-1be1]
        cards: [GTX 1060, GTX 1070, GTX 1070 Ti, GTX 1080, P104-100, P104-101, Quadro P3000, Quadro P3200,
                Quadro P4000, Quadro P4200, Quadro P5000, Quadro P5200, Tesla P4, Tesla P6,
                GTX 10 series, GTX 1000 series]
      GP106:
        capability: 6.1
        ids: [1c00-1c70]
        cards: [GTX 1050, GTX 1050 Ti, GTX 1060, P106-090, P106-100, P106M, Quadro P2000, Quadro P2200]
      GP107:
        capability: 6.1
        ids: [1c81-1cfb]
        cards: [GTX 1050, GTX 1050 Ti, MX150, MX350, Quadro P400, Quadro P600, Quadro P620, Quadro P1000,
                Quadro P2000]
      GP108:
        capability: 6.1
        ids: [1d01-1d56]
        cards: [GT 1010, GT 1030, MX150, MX230, MX250, MX330, Quadro P500, Quadro P520]
      GP10B:
        capability: 6.2
        cards: [Jetson TX2, Tegra X2]

  Volta:
    chips:
      GV100:
        capability: 7.0
        ids: [1d81-1df6]
        cards: [CMP 100-200, CMP 100-210, Quadro GV100, TITAN V, Tesla GV100, Tesla PG500-216,
                Tesla PG503-216, Tesla V100, Tesla V100S]
      GV11B:
        capability: 7.2
        cards: [Jetson AGX Xavier, Jetson Xavier, Xavier]

  Turing:
    chips:
      TU102:
        capability: 7.5
        ids: [1e02-1e78]
        cards: [CMP 50HX, GRID RTX T10-2, GRID RTX T10-4, GRID RTX T10-8, Quadro RTX 6000, Quadro RTX 8000,
                RTX 2080 Ti, RTX TITAN, TITAN RTX, Tesla T10, Tesla T40]
      TU104:
        capability: 7.5
        ids: [1e81-1ef5]
        cards: [Quadro RTX 4000, Quadro RTX 5000, RTX 2060, RTX 2070 SUPER, RTX 2080, RTX 2080 SUPER, T4G, Tesla T4,
                RTX 20 series, RTX 2000 series]
      TU106:
        capability: 7.5
        ids: [1f02-1f76]
        cards: [CMP 40HX, GTX 1650, GTX 1660 SUPER, Matrox D-Series D2450, Matrox D-Series D2480, Quadro RTX 3000,
                RTX 2060, RTX 2060 SUPER, RTX 2070]
      TU116:
        capability: 7.5
        ids: [2182-21d1]
        cards: [CMP 30HX, GTX 1650, GTX 1650 SUPER, GTX 1650 Ti, GTX 1660, GTX 1660 SUPER, GTX 1660 Ti,
                GTX 16 series, GTX 1600 series]
      TU117:
        capability: 7.5
        ids: [1f81-1ff9]
        cards: [GTX 1630, GTX 1650, GTX 1650 Ti, MX450, MX550, Quadro T400, Quadro T500, Quadro T1000, Quadro T2000,
                T400, T400E, T500, T550, T600, T1000, T1200]

  Ampere:
    chips:
      GA100:
        capability: 8.0
        ids: [2080-20ff]
        cards: [A30, A30X, A100, A100X, A800, AX800, CMP 170HX, GRID A100A, GRID A100B, PG506-232, PG509-210]
      GA102:
        capability: 8.6
        ids: [2200-223f]
        cards: [A10, A10G, A10M, A40, CMP 90HX, RTX 3070 Ti, RTX 3080, RTX 3080 Ti, RTX 3090, RTX 3090 Ti,
                RTX A4500, RTX A5000, RTX A5500, RTX A6000, RTX 30 series, RTX 3000 series]
      GA103:
        capability: 8.6
        ids: [2414-2460]
        cards: [RTX 3060 Ti, RTX 3080 Ti, RTX A5500]
      GA104:
        capability: 8.6
        ids: [2480-24fa]
        cards: [CMP 70HX, RTX 3060, RTX 3060 Ti, RTX 3070, RTX 3070 Ti, RTX 3080, RTX A3000, RTX A4000, RTX A4000H,
                RTX A4500, RTX A5000]
      GA106:
        capability: 8.6
        ids: [2501-2571]
        cards: [RTX 3050, RTX 3050 Ti, RTX 3060, RTX A2000]
      GA107:
        capability: 8.6
        ids: [2582-25fb]
        cards: [A2, A16, MX570, MX570 A, RTX 2050, RTX 3050, RTX 3050 Ti, RTX 3060, RTX A4, RTX A400, RTX A500,
                RTX A1000, RTX A2000]
      GA10B:
        capability: 8.7
        cards: [Jetson AGX Orin, Jetson Orin, Orin]

  Ada:
    chips:
      AD102:
        capability: 8.9
        ids: [2681-26f5]
        cards: [L20, L30, L40, L40G, L40S, RTX 4070 Ti SUPER, RTX 4090, RTX 4090 D, RTX 5000 Ada, RTX 5880 Ada,
                RTX 6000 Ada, RTX 40 series, RTX 4000 series]
      AD103:
        capability: 8.9
        ids: [2702-2770]
        cards: [RTX 4070, RTX 4070 Ti SUPER, RTX 4080, RTX 4080 SUPER, RTX 4090, RTX 5000 Ada]
      AD104:
        capability: 8.9
        ids: [2782-27fb]
        cards: [L2, L4, L16, RTX 3500 Ada, RTX 4000 Ada, RTX 4000 SFF Ada, RTX 4060 Ti, RTX 4070, RTX 4070 SUPER,
                RTX 4070 Ti, RTX 4080, RTX 4500 Ada]
      AD106:
        capability: 8.9
        ids: [2803-2878]
        cards: [RTX 3000 Ada, RTX 3050 A, RTX 4060, RTX 4060 Ti, RTX 4070]
      AD107:
        capability: 8.9
        ids: [2882-28f8]
        cards: [RTX 500 Ada, RTX 1000 Ada, RTX 2000 Ada, RTX 2000E Ada, RTX 3050 A, RTX 4050, RTX 4060]

  Hopper:
    chips:
      GH100:
        capability: 9.0
        ids: [2302-23f0]
        cards: [GH200, H20, H20-3e, H20B, H100, H100L, H200, H800, H800L, Grace Hopper]

  Blackwell:
    open_module_only: true
    chips:
      GB100:
        capability: 10.0
        ids: [2900-297e]
        cards: [B100, B200, GB200, Grace Blackwell]
      GB102:
        capability: 10.0
        ids: [2980-29f1]
        cards: [B100]
      GB10B:
        capability: 11.0
        ids: [2b00]
        cards: [Jetson AGX Thor, Thor]
      GB110:
        capability: 10.3
        ids: [3180-31fe]
        cards: [B300, GB300]
      GB202:
        capability: 12.0
        ids: [2b85-2bbc]
        cards: [RTX 5090, RTX 5090 D, RTX 6000D, RTX PRO 5000 Blackwell, RTX PRO 6000 Blackwell,
                RTX PRO 6000D Blackwell, RTX 50 series, RTX 5000 series]
      GB203:
        capability: 12.0
        ids: [2c02-2c79]
        cards: [RTX 5070 Ti, RTX 5080, RTX 5090, RTX PRO 4000 Blackwell, RTX PRO 4500 Blackwell,
                RTX PRO 5000 Blackwell]
      GB205:
        capability: 12.0
        ids: [2f04-2f58]
        cards: [RTX 5060, RTX 5070, RTX 5070 Ti, RTX PRO 3000 Blackwell]
      GB206:
        capability: 12.0
        ids: [2d04-2d79]
        cards: [RTX 5060, RTX 5060 Ti, RTX 5070, RTX PRO 2000 Blackwell]
      GB207:
        capability: 12.0
        ids: [2d83-2df9]
        cards: [RTX 5050, RTX PRO 500 Blackwell, RTX PRO 1000 Blackwell]
      GB20B:
        capability: 12.1
        ids: [2e03-2e2a]
        cards: [DGX Spark, GB10, RTX Spark N1X]
