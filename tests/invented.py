"""Invented secrets. They are put together here, so that no file of the project holds one."""

import json

RANDOM = "Zq7Kp2Vw9Xr4" + "Tb6Nm1Hs8Jd3" + "Lf5Gc0YaUe2W"
CORE = RANDOM[4:16]  # which every secret below holds
HEX = "0f3a9c7e" * 4


def edge(which, kind="OPENSSH PRIVATE"):
    return f"{'-' * 5}{which} {kind} KEY{'-' * 5}"


def key_block(kind="OPENSSH PRIVATE", lines=2):
    return "\n".join(
        [edge("BEGIN", kind), *[RANDOM + RANDOM[:28]] * lines, "Zw==", edge("END", kind)]
    )


TOKEN = f"gh{'p'}_{RANDOM}"
TOKENS = [
    TOKEN,
    TOKEN.replace("_", "\\_"),
    f"github_{'pat'}_11AB_{RANDOM}",
    f"gl{'pat'}-{RANDOM[:20]}",
    f"sk-{'ant'}-api03-{RANDOM}-_{RANDOM}",
    f"sk-{'proj'}-{RANDOM}",
    f"xox{'b'}-1234567890-{RANDOM}",
    f"sk_{'live'}_{RANDOM[:24]}",
    f"AI{'za'}{RANDOM[:35]}",
    f"h{'f'}_{RANDOM[:34]}",
    f"np{'m'}_{RANDOM}",
    f"ey{'J'}hbGciOiJI.ey{'J'}zdWIiOiIx.{RANDOM}",
    f"S{'G'}.{RANDOM[:22]}.{RANDOM}1234567",
    f"123456789:A{'A'}{RANDOM[:33]}",
]
CODES = "\n".join(f"{n}a7f{n}-{CORE}" for n in range(8))

KEY_FILES = {
    "Chrome Passwords.csv": f"name,url,username,password\nBank,https://b.example,ann,{RANDOM}\n",
    "logins.csv": f'"url","username","password","httpRealm"\r\n"b.example","ann","{RANDOM}",\r\n',
    "vault.csv": f"folder,name,login_username,login_password\n,Note,,\n,Bank,ann,{RANDOM}\n",
    "Konten.csv": f"Meine Konten;;\n\nSeite;Benutzer;Passwort\nBank;ann;{RANDOM}\n".encode(
        "utf-16"
    ),
    "ann_accessKeys.csv": f"Access key ID,Secret access key\nABC,{RANDOM}\n",
    "large.csv": "url,username,password\n" + f"b.example,ann,{RANDOM}\n" * 20_000,
    "export.json": json.dumps({"encrypted": False, "items": [{"login": {"password": RANDOM}}]}),
    "accounts.json": json.dumps([{"url": "b.example", "username": "ann", "password": RANDOM}]),
    "Database.xml": f"<KeePassFile><Value>{RANDOM}</Value></KeePassFile>",
    "project-4f2a.json": json.dumps({"type": "service_account", "private_key": key_block()}),
    "token.json": json.dumps({"token": TOKEN, "refresh_token": RANDOM}),
    "config.json": json.dumps({"auths": {"b.example": {"auth": RANDOM}}}),
    "aws.txt": f"[default]\naws_access_key_id = ABC\naws_secret_access_key = {RANDOM}\n",
    "cluster.yaml": f"apiVersion: v1\nkind: Config\nusers:\n- user:\n    token: {RANDOM}\n",
    "db.yaml": f"apiVersion: v1\nkind: Secret\ndata:\n  pass: {RANDOM}\n",
    "wg0.conf": f"[Interface]\nPrivateKey = {RANDOM}1234567=\nAddress = 10.0.0.2/32\n",
    "office.conf": f"client\nremote vpn.example\n<key>\n{key_block()}\n</key>\n",
    "rclone.conf": f"[drive]\ntype = sftp\npass = {RANDOM}\n",
    "production": f"# The live site of the shop is here\nDEBUG=0\nDB_PASSWORD={RANDOM}\n",
    "deploy_key": key_block(),
    "token.txt": f"{TOKEN}\n",
    "github-recovery-codes.txt": f"{RANDOM}\n",
    "codes.txt": f"Save your backup codes, and keep them in a safe place.\n\n{CODES}\n",
    "passwords.txt": f"bank: ann / {RANDOM}\nshop: tulip\nthe one for the old router is rose\n",
    "My passwords.md": f"# Passwords\n\n- Bank: {RANDOM}\n",
    "sites.html": f"<table><tr><th>Site<th>Password (current)<tr><td>Bank<td>{RANDOM}</table>",
    "export.txt": f"Website name: Bank\nLogin: ann\nPassword: {RANDOM}\n",
    "records.json": json.dumps(
        {"folders": [], "records": [{"title": "Bank", "login": "ann", "password": RANDOM}]}
    ),
    "1767182400.csv": f'"","Bank","ann","{RANDOM}","https://b.example",""\n',
    "saved.csv": "name,url,username,password\n"
    + f"Bank of the North Online Banking,https://b.example,ann,{RANDOM}\n" * 3,
    "api_token": f"{RANDOM}\n",
    "kaggle.json": json.dumps({"username": "ann", "key": RANDOM}),
    "rootkey.csv": f"AWSAccessKeyId=ABC\nAWSSecretKey={RANDOM}\n",
    "seed phrase.txt": "heron egret stork otter " * 3,
    "clusters.yaml": "clusters:\n"
    + f"- cluster:\n    certificate-authority-data: {'Qk' * 800}\n" * 12
    + f"kind: Config\nusers:\n- user:\n    token: {RANDOM}\n",
    **dict.fromkeys(
        [
            "credentials (1).json",
            "credentials copy 2.json",
            "Copy of secrets.yaml",
            "secrets - Copy.toml",
            "secrets.prod.yaml",
            "credentials.json.bak",
            "id_rsa.txt",
            "id_ed25519 (conflicted copy 2026-03-14)",
            "kubeconfig",
            "server (1).pem",
        ],
        RANDOM,
    ),
}
